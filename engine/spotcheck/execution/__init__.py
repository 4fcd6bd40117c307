"""The running of jobs on workers that can be killed, under limits of time and memory."""
