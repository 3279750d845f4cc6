"""What every layer needs: errors, the log, checks of arguments, memory and safe writing."""
