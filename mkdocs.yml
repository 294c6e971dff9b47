site_name: gridworld-sensors
site_description: Unity ML-Agents' sensors for Gymnasium, without Unity
strict: true
use_directory_urls: false  # so that a path in raw HTML means the same here as in the repository
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: /files/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the reader's own, since the site loads nothing from other hosts
  icon: { logo: material/grid }
  features: [content.code.copy, navigation.footer, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey, accent: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey, accent: teal }
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            line_length: 80
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Concepts: concepts.md
  - Come from ML-Agents: from-ml-agents.md
  - Sense a world:
      - Choose a sensor: choosing-a-sensor.md
      - Set up sensors: sensors.md
      - Make sensors imperfect: imperfect-sensors.md
      - Add sensors to your game: wrapper.md
  - Make a game:
      - Write a game: own-game.md
      - See what compiles: compiling.md
      - Build its world: world.md
      - Carry, lock and suspend: mechanics.md
      - Generate levels: levels.md
      - Let policies play the others: policies.md
      - Write rules as arrays: own-task.md
      - Write a scene file: scene-files.md
      - Copy an example: files/envs/README.md
  - Train an agent:
      - Train and evaluate: training.md
      - Compare scores: learning.md
      - Configure a run: configuration.md
      - Answer a question: experiment.md
      - Sweep and compare: sweeps.md
      - Use a curriculum: curricula.md
      - Learn from demonstrations: demonstrations.md
      - Export a model: export.md
      - Use stable-baselines3: stable-baselines3.md
      - Use RLlib: rllib.md
      - Use ML-Agents' trainer: mlagents-trainer.md
      - Use another trainer: other-trainers.md
  - Look and repeat:
      - Play and record: viewer.md
      - Seed, copy and save: exactness.md
  - Games:
      - All games: tasks.md
      - games/food-collector.md
      - games/tag.md
      - games/push-block.md
      - games/sorter.md
      - games/grid-world.md
      - games/soccer.md
      - games/laser-collector.md
      - games/hallway.md
      - games/dungeon-escape.md
      - games/dodge.md
      - games/race.md
      - games/hide-and-seek.md
      - games/commons.md
      - games/key-door.md
  - Reference:
      - API:
          - All modules: api.md
          - api/sensors.md
          - api/world.md
          - api/levels.md
          - api/games.md
          - api/tasks.md
          - api/environments.md
          - api/wrappers.md
          - api/policies.md
          - api/experiments.md
          - api/trainers.md
      - Performance: performance.md
      - Limits and compatibility: limits.md
      - Architecture: architecture.md
      - Changelog: files/CHANGELOG.md
