import shutil

import pytest

from dreamenv.core.errors import InputError
from dreamenv.train.output import claimed, is_done


def claim(output, force=False, **setups):
    with claimed(output, setups, force):
        pass


def finish(output, **setups):
    claim(output, **setups)
    for name in setups:
        (output / name).mkdir()
        (output / "training" / name / "runs").mkdir()
        (output / "training" / name / "done").touch()


def test_a_project_with_a_training_folder_is_not_a_run(tmp_path):
    (tmp_path / "training/sft").mkdir(parents=True)
    (tmp_path / "training/sft/run.json").write_text('{"version": 1}')
    with pytest.raises(InputError, match="is not a training run"):
        claim(tmp_path, force=True, sft="a")


def test_one_run_at_a_time(tmp_path):
    with claimed(tmp_path, {"cpt": "a"}, False), pytest.raises(InputError, match="another run"):
        claim(tmp_path, force=True, cpt="b")
    claim(tmp_path, cpt="a")


def test_a_stage_by_itself_does_not_replace_the_model_of_another(tmp_path):
    finish(tmp_path, cpt="a")
    with pytest.raises(InputError, match="a cpt stage, which this run does not have"):
        claim(tmp_path, force=True, sft="b")


def test_a_changed_later_stage_is_refused_before_anything_runs(tmp_path):
    finish(tmp_path, sft="b")
    with pytest.raises(InputError, match="sft stage was begun with other"):
        claim(tmp_path, cpt="a", sft="ab")
    assert is_done(tmp_path, "sft")


@pytest.mark.parametrize("setup", ["old", "new"])
def test_nothing_is_reused_after_a_kill_while_forcing(tmp_path, monkeypatch, setup):
    def killed(path):
        raise KeyboardInterrupt

    finish(tmp_path, cpt="old")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", killed)
        claim(tmp_path, force=True, cpt="new")
    claim(tmp_path, force=True, cpt=setup)
    assert [path.name for path in (tmp_path / "training/cpt").iterdir()] == ["run.json"]
