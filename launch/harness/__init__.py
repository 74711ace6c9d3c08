"""What every command runs in: flags and help, the run folder, progress, signals and hosts."""
