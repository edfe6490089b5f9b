project(
  'bayesfast',
  'c',
  'cython',
  version: '0.1.0',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

subdir('src/bayesfast/_kernels')

# Everything but the kernels' sources: modules, stubs and py.typed.
package_files = run_command(
  py, '-c',
  '''import pathlib
for pattern in ("*.py", "*.pyi", "py.typed"):
    for path in sorted(pathlib.Path("src").rglob(pattern)):
        print(path.as_posix())''',
  check: true,
).stdout().split()
fs = import('fs')
foreach file : package_files
  py.install_sources(file, subdir: fs.parent(file).substring(4))
endforeach
