"""Lists a run's checkpoints with their validation scores, or copies one out as a model.

t2t-checkpoints --model=model
t2t-checkpoints --model=model --checkpoint=last:3 --output=averaged
"""

import dataclasses
import json
from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, model_flags

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "The model directory of the training run.", FLAGS)
flags.DEFINE_bool("json", False, "Print the list as JSON.", FLAGS)
model_flags.define_checkpoint(FLAGS)
flags.DEFINE_string("output", None, "The new model directory to write --checkpoint to.", FLAGS)


def _checkpoints() -> None:
    command.require(FLAGS, "model")
    if FLAGS.checkpoint or FLAGS.output:
        command.require(FLAGS, "checkpoint", "output")
        t2t_keras.extract_checkpoint(FLAGS.model, FLAGS.checkpoint, FLAGS.output)
        print(FLAGS.output)
        return
    found = t2t_keras.list_checkpoints(FLAGS.model)
    from t2t_keras.training.checkpoint_list import as_table  # It needs TensorFlow.

    print(json.dumps(list(map(dataclasses.asdict, found))) if FLAGS.json else as_table(found))


def main() -> NoReturn:
    command.run(_checkpoints, FLAGS, __doc__, "Reading the checkpoints")


if __name__ == "__main__":
    main()
