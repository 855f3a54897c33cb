"""FastAPI around the peers in the directory PEER_DIRECTORY, with orjson for matrices."""

import os
from pathlib import Path

import joblib
import numpy as np
import orjson
from fastapi import FastAPI, Request, UploadFile

peer_paths = Path(os.environ["PEER_DIRECTORY"]).glob("*.joblib")
peers = {path.stem: joblib.load(path) for path in peer_paths}
app = FastAPI()


@app.post("/classify")
def classify_set(file: UploadFile, model: str):
    return peers[model].classify(file.filename, file.file.read())


@app.post("/covariance")
async def classify_matrix(request: Request, model: str):
    return peers[model].classify_matrix(np.array(orjson.loads(await request.body())["matrix"]))


@app.post("/empty")
async def discard_body(request: Request):
    """The floor of any FastAPI route that takes a body."""
    await request.body()
    return {}
