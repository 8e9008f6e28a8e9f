import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn import linear_model
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, LinearSVR

import mlptool
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.files import import_model
from mlptool_trainer.importing.sklearn_models import from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = load_wine(return_X_y=True)
SMALL = {"hidden_layer_sizes": (8, 6), "max_iter": 15, "random_state": 0, "learning_rate_init": 0.02}
LABELS = {"numbers": Y + 1, "words": np.array(["Barolo", "Grignolino", "Barbera"])[Y], "two": np.where(Y, 5, -5)}


def through_onnx(estimator, folder, zipmap=True):
    options = {"zipmap": zipmap} if hasattr(estimator, "classes_") else None
    (folder / "net.onnx").write_bytes(to_onnx(estimator, X[:1].astype(np.float32), options=options).SerializeToString())
    return import_model(folder / "net.onnx")


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    ("scaler", "activation"),
    [(StandardScaler, "relu"), (MinMaxScaler, "tanh"), (MaxAbsScaler, "logistic"), (RobustScaler, "identity")],
)
def test_classifiers_directly_and_through_onnx(tmp_path, scaler, activation, labels):
    pipeline = make_pipeline(scaler(), MLPClassifier(activation=activation, **SMALL)).fit(X, LABELS[labels])
    for model in from_sklearn(pipeline), through_onnx(pipeline, tmp_path), through_onnx(pipeline, tmp_path, False):
        np.testing.assert_allclose(model.probabilities(model.outputs(X)), pipeline.predict_proba(X), atol=1e-5)
        assert model.predict(X).tolist() == pipeline.predict(X).tolist()
        assert (model.input_low <= X.min(axis=0) + 1e-9).all() and (model.input_high >= X.max(axis=0) - 1e-9).all()


@pytest.mark.parametrize("targets", [X[:, 0], X[:, :2]], ids=["one", "two"])
def test_regressors_directly_and_through_onnx(tmp_path, targets):
    pipeline = make_pipeline(StandardScaler(), MLPRegressor(**SMALL)).fit(X, targets)
    for model in from_sklearn(pipeline), through_onnx(pipeline, tmp_path):
        np.testing.assert_allclose(model.predict(X), pipeline.predict(X), atol=1e-5 * np.ptp(pipeline.predict(X)))


LINEAR_CLASSIFIERS = [
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(),
    linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0),
    linear_model.Perceptron(),
    LinearSVC(fit_intercept=False),
    LinearDiscriminantAnalysis(),
]


@pytest.mark.parametrize("labels", ["words", "two"])
@pytest.mark.parametrize("estimator", LINEAR_CLASSIFIERS, ids=str)
def test_linear_classifiers(estimator, labels):
    pipeline = make_pipeline(StandardScaler(), estimator).fit(X, LABELS[labels])
    model = from_sklearn(pipeline, X)
    assert len(model.layers) == 1 and model.predict(X).tolist() == pipeline.predict(X).tolist()
    if hasattr(pipeline, "predict_proba"):
        np.testing.assert_allclose(model.probabilities(model.outputs(X)), pipeline.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "targets"),
    [
        (linear_model.LinearRegression(), X[:, :2] ** 2),
        (linear_model.Ridge(fit_intercept=False), X[:, 0]),
        (linear_model.Lasso(0.1), X[:, 0]),
        (linear_model.SGDRegressor(random_state=0), X[:, 0]),
        (LinearSVR(), X[:, 0]),
    ],
)
def test_linear_regressors(estimator, targets):
    pipeline = make_pipeline(StandardScaler(), estimator).fit(X, targets)
    np.testing.assert_allclose(from_sklearn(pipeline, X).predict(X), pipeline.predict(X), atol=1e-9)


@pytest.mark.parametrize("scaler", [MinMaxScaler((-1, 2), clip=True), StandardScaler(with_mean=False)], ids=str)
def test_scaler_options(scaler):
    pipeline = make_pipeline(scaler, "passthrough", MLPClassifier(**SMALL)).fit(X[::2], Y[::2])
    model = from_sklearn(pipeline)
    np.testing.assert_allclose(model.probabilities(model.outputs(X)), pipeline.predict_proba(X), atol=1e-9)
    assert ((model.input_low < X.mean(axis=0)) & (X.mean(axis=0) < model.input_high)).all()


def test_the_scaler_reaches_the_integers(caplog):
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(**SMALL)).fit(X, Y)
    fixed = mlptool.quantize(from_sklearn(pipeline), "q15")
    assert np.array_equal(fixed.run(fixed.encode(X)).argmax(axis=1), pipeline.predict(X))
    assert "scaler" in caplog.text


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: MLPClassifier(**SMALL).fit(X, Y), "input.range"),
        (MLPClassifier, "fit"),
        (lambda: make_pipeline(PCA(3), MLPClassifier(**SMALL)).fit(X, Y), "PCA"),
        (lambda: MLPClassifier(**SMALL).fit(X, np.eye(3)[Y]), "multi-label"),
        (lambda: linear_model.RidgeClassifier().fit(X, np.eye(3)[Y]), "multi-label"),
        (linear_model.PoissonRegressor, "PoissonRegressor"),
        (SVC, "SVC"),
    ],
)
def test_anything_else_is_refused_by_name(make, words):
    with pytest.raises(MlptoolError, match=words):
        from_sklearn(make())
