# The operator's image. It also carries tini and the watchdog, which the controller hands to each sandbox.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

# Both programs travel to pods in a ConfigMap and run in any image, so they are static and small: musl.
FROM ${BASE} AS programs
WORKDIR /src
RUN find /etc/apt -name '*.sources' -exec sed -i 's/^Types: deb$/& deb-src/' {} + \
    && find /etc/apt -name '*.list' -exec sed -i 's/^deb \(.*\)/&\ndeb-src \1/' {} + \
    && apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends dpkg-dev gcc musl-tools \
    && apt-get source -qq tini \
    && mv tini-*/ tini

# tini's own source is unchanged. tiniConfig.h is all that its CMake build would generate.
COPY sandbox-image/undumpable.c ./
RUN version=$(dpkg-parsechangelog --file tini/debian/changelog --show-field Version) \
    && printf '#define TINI_VERSION "%s"\n#define TINI_GIT ""\n' "${version%-*}" >tini/src/tiniConfig.h \
    && install -D -m 644 tini/LICENSE /out/share/doc/tini/LICENSE \
    && install -D -m 644 /usr/share/doc/musl/copyright /out/share/doc/musl/copyright \
    && install -d /out/lib/tenure \
    && musl-gcc -static -Os -std=gnu99 -Wall -Wextra -Werror -s -o /out/lib/tenure/tini tini/src/tini.c undumpable.c

COPY sandbox-image/watchdog.c ./
RUN musl-gcc -static -Os -std=c11 -Wall -Wextra -Werror -s -o /out/lib/tenure/watchdog watchdog.c


# Shared by the next two stages, so that both install to the same path.
FROM ${BASE} AS venv
RUN python -m venv /opt/tenure
ENV PATH=/opt/tenure/bin:$PATH


# The package alone, so that a change to it makes one small layer.
# The ca-bundle secret is optional: the certificates to trust for downloads, as behind a proxy.
FROM venv AS package
WORKDIR /src
COPY requirements/build.txt ./
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
    && pip install --quiet --no-cache-dir --no-deps --requirement build.txt
COPY pyproject.toml ./
COPY operator operator
# An empty README satisfies the metadata, and editing the real one does not roll out a new operator.
RUN touch README.md \
    && pip install --quiet --no-index --no-deps --no-build-isolation --no-compile --root /out . \
    && python -m compileall -q -s /out -p / --invalidation-mode unchecked-hash /out


FROM venv
COPY requirements/runtime.txt /opt/tenure/requirements.txt
# The root file system is read-only at run time, so byte-code is compiled now. It is not tied to
# modification times, which layers do not keep exactly.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
    && pip install --quiet --no-cache-dir --no-deps --no-compile --requirement /opt/tenure/requirements.txt \
    && pip uninstall --quiet --yes pip setuptools \
    && python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/tenure/lib \
    && groupadd --gid 65532 tenure \
    && useradd --uid 65532 --gid tenure --no-log-init --home-dir /nonexistent --shell /usr/sbin/nologin tenure
USER 65532:65532
ENTRYPOINT ["tenure-controller"]
COPY --from=programs /out /usr/local
COPY --from=package /out /
