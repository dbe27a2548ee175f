site_name: vorofit
site_dir: build/manual
use_directory_urls: false
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorials/polynomial.md
      - tutorials/table.md
      - tutorials/text.md
      - tutorials/descent.md
  - Guide:
      - migrating.md
      - api.md
      - inference.md
      - plots.md
      - geometry.md
      - dask.md
      - certificate.md
  - reference.md
  - benchmarks.md
  - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              # Related parameters share a line, and their types stand in the signature.
              warnings: false
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
