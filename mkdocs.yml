site_name: drivegaze
site_description: A benchmark harness and leaderboard for driver attention
use_directory_urls: false  # so that the built site also opens from disk
exclude_docs: |
  /hooks.py
  __pycache__/
not_in_nav: /repository/
hooks:
  - docs/hooks.py

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # no request to a font host
  features: [content.code.copy, navigation.footer, navigation.tabs, navigation.sections]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # GitHub's anchors

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [benchmark]
          options:
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Score a model:
          - Run your own model: models.md
          - Score prediction files: prediction-files.md
          - Add a metric: own-metrics.md
          - Resume or spread a run: large-runs.md
      - Report results:
          - Make tables: tables.md
          - Draw predictions: pictures.md
          - Answer reviewers: experiments.md
          - Submit a model: submitting.md
      - Improve a model:
          - Catch regressions: regressions.md
          - See why it fails: diagnostics.md
          - Train your own network: own-network.md
      - Work with data:
          - Use a dataset: datasets.md
          - Read the strata: strata.md
          - Use your own data: own-data.md
          - Audit a dataset: audit.md
          - Build a few-shot set: curation.md
      - Use the baselines:
          - Gaze models: baselines.md
          - probe and task-net: probe.md
          - Language models: language.md
          - Train a baseline: training.md
  - Reference:
      - Look up:
          - Glossary: glossary.md
          - Commands: reference/commands.md
          - Python: reference/python.md
      - Numbers:
          - Map metrics: map-metrics.md
          - Text metrics: text-metrics.md
          - Results and signatures: results.md
          - Intervals and tests: reference/statistics.md
          - Tables and pages: reference/table-details.md
      - Models:
          - The model interface: reference/model-interface.md
          - Prediction formats: reference/prediction-formats.md
          - Submission cards: reference/cards.md
          - Samples and batch scores: reference/samples.md
          - Saved work and clusters: reference/saved-work.md
          - Gaze models: reference/gaze-models.md
          - Language models: reference/language-models.md
          - Training details: reference/training-details.md
          - Diagnostic methods: reference/diagnostic-methods.md
      - Data:
          - Dataset details: reference/dataset-details.md
          - File formats: reference/file-formats.md
          - Curation methods: reference/curation-methods.md
      - The harness:
          - Speed: speed.md
          - Limits: limits.md
          - Plug-ins: plugins.md
          - Python for plug-ins: reference/plugin-api.md
          - Architecture: architecture.md
          - Contributing: repository/CONTRIBUTING.md
          - Changelog: repository/CHANGELOG.md
  - Leaderboard: repository/results/LEADERBOARD.md
