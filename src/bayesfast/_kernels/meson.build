# Modules that are compiled once.
portable_modules = [
  'explain/class_pairs',
  'explain/stored_cells',
  'fit/binning',
  'fit/histogram_bins',
  'fit/log_probabilities',
  'fit/main_effects',
  'fit/ngram_smoothing',
  'input/arrow',
  'input/batches',
  'input/labels',
  'input/sequence_views',
  'roc/block_ranks',
  'score/markov_terms',
  'score/output_plan',
  'score/rounded_table',
  'score/sparse_table',
  'simd/cpu',
  'strings/analysers',
  'strings/folding',
  'strings/repeats',
  'strings/symbols',
  'strings/trie',
  'strings/vocabulary',
  'strings/word_counter',
]

# Modules that are compiled once for each instruction set. __init__.py finds them by their file names.
vector_modules = [
  'explain/cell_terms',
  'explain/distances',
  'explain/strongest',
  'fit/class_sums',
  'fit/kmer_counts',
  'fit/ngram_counts',
  'fit/sparse_sums',
  'fit/ngram_survey',
  'fit/table_sweeps',
  'input/category_codes',
  'input/csr_reader',
  'input/dense_tiles',
  'roc/ranking',
  'roc/sorting',
  'score/binary_dot',
  'score/bootstrap',
  'score/class_search',
  'score/discriminant',
  'score/finishing',
  'score/linear_diagonal',
  'score/lookup',
  'score/markov',
  'score/mixed',
  'score/precomputed',
  'score/quadratic',
  'score/scorecard',
  'score/scorer',
  'score/sparse_linear',
  'score/taxonomy',
  'simd/accumulate',
  'strings/encoding',
  'strings/kmers',
]

isas = {'baseline': []}
# MinGW cannot align the stack for AVX, and Intel macOS enables AVX-512 too late for detection.
if host_machine.cpu_family() == 'x86_64' and host_machine.system() not in ['windows', 'darwin', 'cygwin']
  avx2 = ['-mavx2', '-mfma', '-mbmi2']
  isas += {
    'avx2': avx2,
    'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mprefer-vector-width=512'],
  }
endif

# The flags of each build of a vector module, by the end of its name: quadratic.avx2, and so on.
vector_builds = {}
foreach isa, flags : isas
  if isa in get_option('isas')
    vector_builds += {'.' + isa: flags}
  endif
endforeach

cython = meson.get_compiler('cython').cmd_array() + [
  '--fast-fail',
  '-I', meson.project_source_root() / 'src',
  '-X', 'language_level=3,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False,binding=False',
  '-X', 'freethreading_compatible=True',
  '-X', get_option('boundscheck') ? 'boundscheck=True' : 'boundscheck=False',
]
c_args = ['-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION'] + cc.get_supported_arguments(
  '-ffp-contract=fast', '-fno-math-errno', '-fno-strict-aliasing', '-Wno-psabi', '-Wno-unused-function',
)
dependencies = [dependency('numpy'), cc.find_library('m', required: false)]

# Cython's code for memoryviews takes longer to compile than most kernels, so all modules share one copy.
py.extension_module(
  '_cyutility',
  custom_target(output: '_cyutility.c', command: cython + ['--generate-shared=@OUTPUT@']),
  c_args: c_args,
  install: true,
  subdir: 'bayesfast/_kernels',
)

foreach module : portable_modules + vector_modules
  folder = module.split('/')[0]
  name = module.split('/')[1]
  # One translation serves every instruction set. The depfile lists the .pxd files that it read.
  c_source = custom_target(
    input: module + '.pyx',
    output: name + '.c',
    depfile: name + '.c.dep',
    command: cython + ['--shared=bayesfast._kernels._cyutility', '--depfile', '@INPUT@', '-o', '@OUTPUT@'],
  )
  foreach suffix, flags : module in vector_modules ? vector_builds : {'': []}
    py.extension_module(
      name + suffix,
      c_source,
      c_args: c_args + flags,
      dependencies: dependencies,
      install: true,
      subdir: 'bayesfast/_kernels' / folder,
    )
  endforeach
endforeach
