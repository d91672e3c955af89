"""What every layer uses: errors, files, threads, compiled kernels, progress and wording."""
