"""Kernels of the mixed factor model and its two baselines.

All of them read patients as `codes` (int8, patients by variables, negative where missing). The levels of all
variables are numbered in one run: variable `j` owns rows `offsets[j]` to `offsets[j + 1] - 1` of every table.
"""
