"""All that uses numba's private parts, or writes LLVM instructions. Check it against each new numba."""
