"""The interface that front ends call. Of the rest of the engine, they import only options and errors."""
