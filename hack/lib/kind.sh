# hack/cluster's verbs on kind and Docker.

NAME=tenure
NODE=$NAME-control-plane
export KIND_EXPERIMENTAL_PROVIDER=docker

check_host() {
  local program missing=""
  for program in docker kind kubectl helm; do
    have "$program" || missing+=" $program"
  done
  [[ -z $missing ]] || die "the kind cluster needs these on PATH:$missing"
  docker info >/dev/null 2>&1 || die "the kind cluster needs a Docker engine, and 'docker info' fails"
  docker buildx version >/dev/null 2>&1 || die "building the images needs Docker's buildx plugin"
}

cluster_running() {
  [[ -e $STATE/ready && $(docker container inspect --format '{{.State.Running}}' "$NODE" 2>/dev/null) == true ]]
}

cluster_up() {
  check_host
  cluster_running && return
  cluster_down
  create_state
  kind create cluster --name "$NAME" --config "$ROOT/kind-config.yaml" --wait 2m
  wait_for "the default service account" kubectl get serviceaccount default
  touch "$STATE/ready"
}

cluster_down() {
  # With neither state nor kind there is nothing to remove, which is no error.
  if [[ -e $STATE ]] || have kind; then
    kind delete cluster --name "$NAME" --quiet
  fi
  rm -rf "$STATE"
}

# Docker may be in a virtual machine, out of reach of the host's programs: the sandbox image stands in.
cluster_exec() {
  exec docker run --rm --interactive --network "container:$NODE" localhost/tenure-sandbox:dev "$@"
}

cluster_node_exec() { exec docker exec --interactive "$NODE" "$@"; }

# Provenance holds the time of the build, which would give an unchanged image a new ID.
cluster_build() { quietly docker buildx build --load --provenance=false "$@"; }

cluster_load() { kind load docker-image --name "$NAME" "$@"; }

cluster_image_id() { docker image inspect --format '{{.Id}}' "$1"; }
