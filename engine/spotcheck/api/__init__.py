"""What front ends call. They import nothing else of the engine, but for its options and errors."""
