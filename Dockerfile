# Any Debian-like image with Python 3.11 or later and its venv module will do.
ARG BASE=docker.io/library/python:3.11-slim-bookworm
FROM ${BASE}

ENV PATH=/opt/lowfold/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1

# Dependencies have a layer of their own, which outlasts changes to the code.
COPY pyproject.toml constraints.txt /src/
RUN python3 -m venv /opt/lowfold \
    && python -c "import tomllib; p = tomllib.load(open('/src/pyproject.toml', 'rb'))['project']; \
extras = p['optional-dependencies']; print(*p['dependencies'], *extras['s3'], *extras['onnx'], sep='\n')" \
        > /src/requirements.txt \
    && pip install --constraint /src/constraints.txt --requirement /src/requirements.txt \
    && useradd --uid 10001 --create-home lowfold \
    && install --directory --owner lowfold --group lowfold --mode 700 /data

COPY . /src/
RUN pip install --no-deps /src

USER 10001
WORKDIR /home/lowfold
# Kernels are compiled for the builder's kind of CPU. The cache stays writable for a start on another kind.
ENV HOME=/home/lowfold \
    NUMBA_CACHE_DIR=/home/lowfold/.cache/numba \
    LOWFOLD_DATA_DIR=/data
RUN python -c "import matplotlib.font_manager; from lowfold.catalogue import warm_up; warm_up()"

VOLUME /data
EXPOSE 8000
ENTRYPOINT ["lowfold"]
CMD ["serve", "--host", "0.0.0.0"]
