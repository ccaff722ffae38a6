"""Each callback on a real, small training run of its library."""

import copy
import gc
import os
import pickle
import weakref
from operator import itemgetter

import pytest

import reclaim
from harness import MIB
from reclaim import _core

pytestmark = pytest.mark.libraries

INPUT, TARGET = itemgetter(slice(4)), itemgetter(slice(4, 5))


@pytest.fixture
def torch(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    return torch


def pairs(torch):
    return [(x, x.sum(0, keepdim=True)) for x in torch.randn(32, 4)]


def column(name):
    return [row[name] for row in reclaim.read("train.csv")]


def assert_holds_nothing(callback, trainer):
    """`trainer` is a list with the last reference. A callback that outlives it is in no cycle."""
    alive = weakref.ref(trainer.pop())
    gc.collect()
    assert alive() is None and not _core.any_scope_open()
    assert type(pickle.loads(pickle.dumps(copy.deepcopy(callback)))) is type(callback)


def assert_spike_only_in(epoch):
    spikes = [row["host_peak_bytes"] - row["host_bytes"] for row in reclaim.read("train.csv")]
    assert [spike > 100 * MIB for spike in spikes] == [i == epoch for i in range(len(spikes))]


def test_fastai(torch):
    from fastai.basics import Callback, Datasets, Learner, load_learner, mae
    from fastai.callback.all import EarlyStoppingCallback

    class Spike(Callback):
        def before_epoch(self):
            torch.ones(128 * MIB * (self.epoch == 1), dtype=torch.uint8)

    log = reclaim.callbacks.FastaiLog("train.csv")
    data = Datasets(list(torch.randn(32, 5)), [INPUT, TARGET], splits=[range(16), range(16, 32)])
    data = data.dataloaders(bs=8, num_workers=0)
    learn = Learner(data, torch.nn.Linear(4, 1), torch.nn.MSELoss(), metrics=mae, cbs=log)
    learn.lr_find(num_it=8, show_plot=False, suggest_funcs=None)
    learn.validate()
    assert not os.path.exists("train.csv")

    learn.fit(3, cbs=Spike())
    values = [value for epoch in learn.recorder.values for value in epoch]
    rows = reclaim.read("train.csv")
    assert [r[name] for r in rows for name in ("train_loss", "valid_loss", "mae")] == values
    assert_spike_only_in(1)
    learn.get_preds()
    learn.fit(4, start_epoch=3)
    learn.fit(9, lr=0, cbs=EarlyStoppingCallback())
    assert column("epoch") == [0, 1, 2, 3, 0, 1]

    learn.export()
    loaded = load_learner("export.pkl")
    assert loaded.fastai_log.learn is loaded
    trainer = [learn]
    del learn
    assert_holds_nothing(log, trainer)


def lightning_model(torch, fail_in=None):
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def loss(self, batch):
            return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

        def training_step(self, batch):
            if self.current_epoch == fail_in:
                raise KeyError
            torch.ones(128 * MIB * (self.current_epoch == 1), dtype=torch.uint8)
            self.log("loss", loss := self.loss(batch), on_step=False, on_epoch=True)
            return loss

        def validation_step(self, batch):
            self.log("val_loss", self.loss(batch))

        def on_train_epoch_end(self):
            self.log("time", 10.0 * self.current_epoch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.05)

    return Model()


def lightning_fit(torch, model, log, **options):
    import lightning

    data = torch.utils.data.DataLoader(pairs(torch), batch_size=8)
    trainer = lightning.Trainer(
        max_epochs=4, accelerator="cpu", logger=False, callbacks=[log], **options
    )
    trainer.fit(model, data, data)
    return trainer


def test_lightning(torch):
    log = reclaim.callbacks.LightningLog("train.csv")
    trainer = [lightning_fit(torch, lightning_model(torch), log, check_val_every_n_epoch=2)]
    assert column("epoch") == [0, 1, 2, 3] and column("step") == [4, 8, 12, 16]
    assert column("metric_time") == [0, 10, 20, 30]
    assert column("loss")[3] == trainer[0].callback_metrics["loss"].item() < column("loss")[0]
    assert [loss is not None for loss in column("val_loss")] == [False, True, False, True]
    assert_spike_only_in(1)
    assert_holds_nothing(log, trainer)

    with pytest.raises(KeyError):
        lightning_fit(torch, lightning_model(torch, fail_in=2), log)
    assert column("epoch")[4:] == [0, 1] and not _core.any_scope_open()


@pytest.mark.parametrize(
    ("name", "files"), [("a.csv", ["a.csv"]), ("a{rank}.csv", ["a0.csv", "a1.csv"])]
)
def test_only_rank_0_writes_unless_each_has_a_file(tmp_path, name, files):
    from reclaim.callbacks._epochs import Epochs

    for rank in (0, 1):
        epochs = Epochs(tmp_path / name)
        epochs.begin(rank)
        epochs.row({"model": object(), "loss": 1}, epoch=0)
        epochs.end()
    assert sorted(os.listdir(tmp_path)) == files
    assert [len(reclaim.read(tmp_path / file)) for file in files] == [1] * len(files)


def test_transformers(torch):
    import transformers

    class Spike(transformers.TrainerCallback):
        def on_step_begin(self, args, state, control, **others):
            torch.ones(128 * MIB * (state.global_step == 3), dtype=torch.uint8)

    config = transformers.BertConfig(
        vocab_size=16,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
    )
    data = [{"input_ids": torch.randint(16, (4,)), "labels": i % 2} for i in range(16)]
    each_epoch = dict.fromkeys(["logging_strategy", "eval_strategy", "save_strategy"], "epoch")
    log = reclaim.callbacks.TransformersLog("train.csv")
    trainer = transformers.Trainer(
        transformers.BertForSequenceClassification(config),
        transformers.TrainingArguments("out", num_train_epochs=3, use_cpu=True, **each_epoch),
        train_dataset=data,
        eval_dataset={"a": data, "b": data[:8]},
        callbacks=[log, Spike()],
    )
    trainer.train()
    for name in ("loss", "eval_a_loss", "eval_b_loss"):
        assert column(name) == [entry[name] for entry in trainer.state.log_history if name in entry]
    trainer.evaluate()
    assert column("epoch") == [1, 2, 3] and column("step") == [2, 4, 6]
    assert "train_runtime" not in reclaim.read("train.csv")[-1]
    assert_spike_only_in(1)
    trainer = [trainer]
    assert_holds_nothing(log, trainer)
    with reclaim.Experiment(show=False):
        assert reclaim.experiments()[-1].versions["transformers"] == transformers.__version__


def test_keras(torch, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setenv("KERAS_HOME", os.getcwd())
    import keras

    spike = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: torch.ones(128 * MIB * (epoch == 1), dtype=torch.uint8)
    )
    log = reclaim.callbacks.KerasLog("train.csv")
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, activation="softmax")])
    model.compile("sgd", "mse", metrics=[keras.metrics.F1Score()])
    x, y = torch.randn(32, 4).numpy(), torch.eye(2).repeat(16, 1).numpy()
    history = model.fit(x, y, epochs=3, validation_split=0.25, callbacks=[log, spike]).history
    assert column("epoch") == [0, 1, 2]
    assert (column("loss"), column("val_loss")) == (history["loss"], history["val_loss"])
    assert column("f1_score") == [scores.tolist() for scores in history["f1_score"]]
    assert_spike_only_in(1)
    trainer = [model]
    del model, spike
    keras.utils.clear_session()
    assert_holds_nothing(log, trainer)
