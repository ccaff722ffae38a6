"""Real libraries' objects, saved in one process and used in another."""

import pytest

from harness import python

pytestmark = pytest.mark.libraries

# Each defines go_on(), which must give the same in both processes.
PROGRAMS = {
    "transformers": """
        import torch, transformers
        config = transformers.GPT2Config(n_layer=1, n_head=2, n_embd=16, vocab_size=50)
        model = transformers.GPT2LMHeadModel(config)
        optimizer = torch.optim.AdamW(model.parameters())
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, 2, 20)
        def go_on():
            for _ in range(3):
                tokens = torch.randint(50, (2, 8))
                output = model(tokens, labels=tokens)
                output.loss.backward(); optimizer.step(); schedule.step(); optimizer.zero_grad()
            return output.loss.item(), model.lm_head.weight is model.transformer.wte.weight
    """,
    "fastai": """
        from fastai.basics import *
        from fastai.callback.all import *
        from fastai.test_utils import synth_learner
        learn = synth_learner()
        def go_on():
            with learn.no_bar(), learn.no_logging(): learn.fit(1)
            return learn.recorder.values[-1]
    """,
    "lightning": """
        import lightning, torch
        class Module(lightning.LightningModule):
            def __init__(self, rate=0.1):
                super().__init__()
                self.save_hyperparameters()
                self.layer = torch.nn.Linear(4, 1)
            def training_step(self, batch): return self.layer(batch).square().mean()
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), self.hparams.rate)
        module, loader = Module(), torch.utils.data.DataLoader(torch.randn(8, 4), 2, shuffle=True)
        def go_on():
            global trainer
            trainer = lightning.Trainer(max_epochs=1, barebones=True)
            trainer.fit(module, loader)
            return module.layer.weight.tolist()
    """,
    "keras": """
        import os; os.environ["KERAS_BACKEND"] = "torch"
        import keras, numpy as np
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        model.compile("adam", "mse")
        x = np.random.rand(8, 4)
        def go_on(): return float(model.train_on_batch(x, x[:, 0])), model.get_weights()[0].tolist()
    """,
    "science": """
        import matplotlib.pyplot as plt, numpy as np, optuna, pydantic, scipy.sparse, scipy.stats
        from sklearn.ensemble import RandomForestRegressor
        class Config(pydantic.BaseModel):
            trees: int = 2
        config, x = Config(), scipy.sparse.random(20, 4, 0.5, "csr")
        forest = RandomForestRegressor(config.trees, warm_start=True)
        figure, axes = plt.subplots()
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        def go_on():
            forest.n_estimators += Config(trees="3").trees
            axes.plot(forest.fit(x, np.random.rand(20)).predict(x)); figure.canvas.draw()
            study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 2)
            return axes.get_ylim(), study.best_value, scipy.stats.norm.rvs()
    """,
}


@pytest.mark.parametrize("library", PROGRAMS)
def test_work_goes_on_the_same_in_a_new_process(library, tmp_path):
    save = """
        import reclaim
        go_on()
        print(reclaim.checkpoint("library").skipped)
        print(go_on())
    """
    *_, skipped, expected = python(PROGRAMS[library] + save, cwd=tmp_path).splitlines()
    assert skipped == "{}"
    restore = "import reclaim; reclaim.restore('library'); print(go_on())"
    env = {"KERAS_BACKEND": "torch"}
    assert python(restore, env, tmp_path).splitlines()[-1] == expected
