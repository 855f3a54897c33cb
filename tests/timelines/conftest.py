import pytest

from tests.timelines.samples import train_activities, train_trials


@pytest.fixture(scope="session")
def activity_estimator():
    return train_activities()


@pytest.fixture(scope="session")
def band_estimator():
    return train_activities(band="0.5:15")


@pytest.fixture(scope="session")
def trial_estimator():
    return train_trials()
