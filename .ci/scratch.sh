# Sourced by the checks that have builds of their own. It moves to a temporary folder that holds a copy of
# the checkout in `project`, and defines `uv`, which makes environments quickly and can choose old versions.

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir project
git -C "$root" ls-files -z --cached --others --exclude-standard | tar -C "$root" --null -T - -c | tar -C project -x

python3 -m pip -qq --disable-pip-version-check install --target tools uv
uv() { "$scratch/tools/bin/uv" --quiet "$@"; }

export UV_PYTHON_DOWNLOADS=never OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
export DECIBAN_DATA=${DECIBAN_DATA:-$root/../shared/data}
unset PYTHONDONTWRITEBYTECODE PYTHONPATH
