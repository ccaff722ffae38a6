"""Put into an environment's etc/ipython/, this makes each of its kernels like Colab's."""

app = get_config().IPKernelApp  # noqa: F821
app.kernel_class = "google.colab._kernel.Kernel"
app.extensions = ["google.colab._quickchart_hint_button"]
