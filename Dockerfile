FROM python:3.11-slim-bookworm

# torch's wheels bring the CUDA libraries, and the host brings the driver. Triton builds its
# launchers with a C compiler at run time. The fonts are for names in figures.
# Debian drops old versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-cjk gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

COPY . /opt/graphsweep
RUN python -m pip install --no-cache-dir "/opt/graphsweep[cuda,hic]"

# Open to any user, so that --user works too. Compiled kernels and datasets are cached in HOME.
RUN useradd --uid 1000 --no-create-home graphsweep \
    && install --directory --mode 1777 /home/graphsweep /data
ENV HOME=/home/graphsweep USER=graphsweep
USER 1000
WORKDIR /data

CMD ["graphsweep", "doctor"]
