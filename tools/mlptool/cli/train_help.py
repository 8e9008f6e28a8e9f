"""The layout of `train --help`, which has too many options for one list."""

import click

SECTIONS = {
    "Options that most people need": "output label window hidden epochs test add fit",
    "Answers for what it has never seen": "task normal reject false_alarms",
    "Reading tables": "ignore keep recording sensors encoding decimal",
    "Reading signals and images": "background step sample_rate features frame bands level size plain",
    "What is held out for the score": "held_out group",
    "Size and speed on the board": "format fit_time sparsity distill",
    "Where training starts": "resume preset seed init",
    "The network": "activation output_activation alpha beta bias scaling shared_scale",
    "Doing better on new samples": "augment balance smoothing weight_decay l2 temperature",
    "When training stops": "target_error min_change validation patience",
    "The learning method": "method loss rate momentum beta2 batch_size shuffle",
    "The steps of RPROP": "step_start step_grow step_shrink step_min step_max",
}
OTHERS = "Other options"
NAME_COLUMN = 20  # characters; a longer option gets a line to itself


class TrainCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        lines = {option.name: line for option in self.get_params(ctx) if (line := option.get_help_record(ctx))}
        sections = {title: [lines.pop(name) for name in names.split()] for title, names in SECTIONS.items()}
        for title, options in {**sections, OTHERS: list(lines.values())}.items():
            with formatter.section(title):
                formatter.write_dl(options, col_max=NAME_COLUMN)
