import csv
import os

import nibabel
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image
from support import SHARED, write_data_set, write_dicom

import brainmri_core as bm

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BRAINMRI_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real scans in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def manifest(shared):
    with (shared / "slices/manifest.csv").open() as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="session")
def sample():
    return bm.synthetic_series()


@pytest.fixture(scope="session")
def sample_result(sample):
    return bm.analyze(sample)


@pytest.fixture(scope="session")
def tumour_slice(sample):
    return sample.pixels[12]


@pytest.fixture
def picture(tmp_path, tumour_slice):
    Image.fromarray(tumour_slice).save(tmp_path / "slice.png")
    return tmp_path / "slice.png"


@pytest.fixture
def dicom_folder(tmp_path, sample):
    """Eight slices through the sample's tumour."""
    write_dicom(
        tmp_path / "study", sample.pixels[8:16], spacing=(0.9, 0.9), step=(0, 0, 3), SeriesDescription="T1 post"
    )
    return tmp_path / "study"


@pytest.fixture
def nifti_file(tmp_path, sample):
    nibabel.save(nibabel.Nifti1Image(sample.pixels[8:16].astype(np.int16), sample.affine), tmp_path / "head.nii.gz")
    return tmp_path / "head.nii.gz"


@pytest.fixture(scope="session")
def data_set(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("data"))
