#!/usr/bin/env bash
# Other builds of the package, and the tests on them. Run it through make, which sets up the environment.
set -euo pipefail

# build NAME ISA [meson options]: install a variant into build/NAME, which then shadows the ordinary one.
build() {
    echo "== $1"
    pip install -q --upgrade --no-deps --no-build-isolation --target "build/$1" -Cbuild-dir="build/$1.meson" \
        -Csetup-args="-Disas=$2" $(printf -- '-Csetup-args=%s ' -Dwarning_level=0 "${@:3}") .
    export PYTHONPATH="$PWD/build/$1"
}

sanitize() {
    CFLAGS="-fno-sanitize-recover=all -O1 -g1" build sanitize baseline,avx2,avx512 -Db_sanitize=address,undefined -Db_lundef=false -Dboundscheck=true -Doptimization=1
    # The interpreter is not instrumented, so the runtime is preloaded and its own allocator is switched off.
    LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)" PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
        pytest -q -n auto --capture=sys --ignore tests/runtime/test_dask.py --ignore tests/runtime/test_process.py
}

portable() {
    local tests=(pytest -q -n auto tests/kernels tests/files)
    echo "== A processor without AVX"
    qemu-x86_64 -cpu Nehalem "$(command -v python)" -c "
import bayesfast as bf
assert bf.runtime_info()['available_isas'] == ['baseline']
assert bf.GaussianNB().fit([[0], [1], [8], [9]], [0, 0, 1, 1]).predict([[7]] * 100).all()
print(bf.runtime_info())"
    CC=clang build clang baseline,avx2,avx512
    "${tests[@]}"
    CFLAGS=-DBAYESFAST_PLAIN_VECTORS build plain-structs baseline
    "${tests[@]}"
    # AVX-512's block sizes and shuffles on any processor. With FMA but no intrinsic for it, the compiler would fuse unevenly.
    CFLAGS=-DLANES=8 build eight-lanes baseline
    "${tests[@]}"
}

packaging() {
    local checkout=$PWD
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    python -m venv "$scratch/venv"
    export PATH="$scratch/venv/bin:$PATH"
    cd "$scratch"
    pip install -q build
    python -m build --outdir dist "$checkout" >build.log 2>&1 || { cat build.log; exit 1; }  # an sdist, and a wheel from it
    cp "$checkout/examples/demo.py" .
    for source in dist/*.whl "git+file://$checkout"; do
        echo "== $source"
        pip install -q "$source"
        python demo.py
        pip uninstall -q -y bayesfast
    done
}

"$1"
