site_name: bayesfast
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
nav:
  - index.md
  - models.md
  - differences.md
  - scorecard.md
  - tables.md
  - text.md
  - sequences.md
  - taxonomy.md
  - decisions.md
  - evaluation.md
  - production.md
  - model-files.md
  - performance.md
  - architecture.md
  - api.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
            filters: ["!^_"]
