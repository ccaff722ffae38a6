"""Colab's kernel has its own shell, with its own events and history."""

from ipykernel.ipkernel import IPythonKernel
from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.core import events, history
from traitlets import Type


class ColabHistoryManager(history.HistoryManager):
    pass


class Shell(ZMQInteractiveShell):
    def init_events(self):
        self.events = events.EventManager(self, events.available_events)

    def init_history(self):
        self.history_manager = ColabHistoryManager(shell=self, parent=self)
        self.configurables.append(self.history_manager)

    def run_cell_magic(self, magic_name, line, cell):
        return super().run_cell_magic(magic_name, line, cell or (line and " "))


class Kernel(IPythonKernel):
    shell_class = Type(Shell)
