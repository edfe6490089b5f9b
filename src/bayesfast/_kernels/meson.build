numpy = dependency('numpy')
libm = cc.find_library('m', required: false)
cython_args = [
  '-I', meson.project_source_root() / 'src',
  '-X', 'language_level=3,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False,binding=False',
  '-X', 'freethreading_compatible=True',
  '-X', get_option('boundscheck') ? 'boundscheck=True' : 'boundscheck=False',
]
c_args = ['-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION'] + cc.get_supported_arguments(
  '-ffp-contract=fast', '-fno-math-errno', '-fno-strict-aliasing', '-Wno-psabi', '-Wno-unused-function',
)

isas = {'baseline': []}
# MinGW cannot align the stack for AVX, and Intel macOS enables AVX-512 too late for detection.
if host_machine.cpu_family() == 'x86_64' and host_machine.system() not in ['windows', 'darwin', 'cygwin']
  avx2 = ['-mavx2', '-mfma', '-mbmi2']
  isas += {
    'avx2': avx2,
    'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mprefer-vector-width=512'],
  }
endif

modules = {}
foreach name : ['arrow', 'batches', 'cpu', 'labels', 'rules', 'shares', 'spans', 'symbols', 'tokens', 'trie', 'vocabulary']
  modules += {name: [name, []]}
endforeach
foreach name : ['ranking', 'scoring', 'sequences', 'summing']
  foreach isa, flags : isas
    if isa in get_option('isas')
      modules += {name + '_' + isa: [name, flags]}
    endif
  endforeach
endforeach

foreach module, build : modules
  py.extension_module(
    module,
    build[0] + '.pyx',
    cython_args: cython_args + ['--module-name', 'bayesfast._kernels.' + module],
    c_args: c_args + build[1],
    dependencies: [numpy, libm],
    install: true,
    subdir: 'bayesfast/_kernels',
  )
endforeach
