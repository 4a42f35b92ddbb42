ARG BASE_IMAGE=docker.io/library/python:3.15-slim
FROM ${BASE_IMAGE}
RUN pip install --no-cache-dir --disable-pip-version-check --root-user-action ignore "scikit-learn>=1.10"
WORKDIR /app
COPY train.py .
# The model is small, so more threads would only get in each other's way.
ENV OMP_NUM_THREADS=1
USER 65532:65532
CMD ["python", "train.py"]
