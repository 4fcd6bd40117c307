"""What front ends call, and the runner's main."""
