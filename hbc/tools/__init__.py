"""What helps to write a program: the formatter, the example runner, the reference writer and the rest."""
