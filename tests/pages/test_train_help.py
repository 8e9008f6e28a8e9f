from mlptool.cli.train_command import command
from mlptool.cli.training_options import OTHERS


def test_every_option_stands_once_and_the_usual_ones_come_first(tmp_path, mlptool_in):
    sections = mlptool_in(tmp_path, "train", "--help").output.partition("Options that most people need:")[2]
    names = [[line.split()[0] for line in part.splitlines() if line[2:3] == "-"] for part in sections.split("\n\n")]
    assert names[0][:3] == ["-o,", "--label", "--window"]
    assert len(names[0]) <= 8
    assert sum(map(len, names)) == len(command.params)  # DATA is none of them, and --help is one more
    assert OTHERS in sections
    assert names[-1] == ["-v,", "--json", "-h,"]
