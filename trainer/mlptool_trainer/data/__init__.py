"""From a user's files to the samples that a model learns and is scored on.

Reading goes one way, and `reading` is its entry point:

    finding       a path becomes a `Source`, with the help of `folders`, `edge_impulse` and `text`
    tables/       bytes, then rows with a role for each column, then samples or recordings
    logs/         serial logs, from a file or a port, whose lines share a shape; tables/ takes them for rows
    sound/        files of sound and their label tracks, as recordings
    images/       files or rows of pixels, and the ink in them
    arrays/       IDX and numpy files, and a Python caller's arrays
    recording     a signal, which `rates` resamples, `segmentation` parts into events, and `windows` cuts into samples
    dataset       the samples and their places; later files must fit a `schema`, and `scale` checks their units

`training_data` then makes a run's two parts of them:

    split         holds out whole units, which independence/ finds
    held_out      keeps those beside the model, with a record of what it has learned, for --resume
    scale         rounds readings as a board will
    damage        names silent and clipped files
"""
