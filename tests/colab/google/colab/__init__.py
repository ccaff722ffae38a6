"""An imitation of what Colab puts into its kernels, as far as that bears on memory.

The names of the modules and of their caches are Colab's.
"""
