version: 1
domain: swe
description: A small Python library with one failing test. The median of an even number of values is wrong.
root: /workspace
files:
  README.md: |
    # tally

    Summary statistics. Run the tests with `python -m pytest -q`.
  tally/__init__.py: |
    from tally.stats import mean, median
  tally/stats.py: |
    def mean(values):
        return sum(values) / len(values)


    def median(values):
        ordered = sorted(values)
        middle = len(ordered) // 2
        return ordered[middle]
  tests/test_stats.py: |
    from tally import mean, median


    def test_mean():
        assert mean([1, 2, 6]) == 3


    def test_median_of_odd_count():
        assert median([5, 1, 3]) == 3


    def test_median_of_even_count():
        assert median([4, 1, 3, 2]) == 2.5
demonstrations:
  - action: python -m pytest -q -k mean
    observation: |-
      .                                                                        [100%]
      1 passed, 2 deselected in 0.01s
suggestions:
  - {name: grep_search, arguments: {pattern: def median}}
  - name: edit
    arguments: {file_path: tally/stats.py, old_string: "ordered[middle]", new_string: "(ordered[middle] + ordered[~middle]) / 2"}
  - {name: read_file, arguments: {file_path: tally/stats.py, offset: 4}}
  - python -m pytest -q
tasks:
  - name: find-median
    instruction: On which line of its file is the function median defined? Answer with the number alone.
    max_steps: 10
    checks:
      - answer: {number: 5}
    solution:
      actions:
        - {name: grep_search, arguments: {pattern: def median}}
      answer: 5
  - name: add-version
    instruction: Add the line `__version__ = "1.0"` to tally/__init__.py, and keep what is there.
    max_steps: 10
    checks:
      - state:
          read: {name: read_file, arguments: {file_path: tally/__init__.py}}
          contains: ['__version__ = "1.0"', "from tally.stats import mean, median"]
          times: 1
    solution:
      actions:
        - name: edit
          arguments: {file_path: tally/__init__.py, old_string: "median\n", new_string: "median\n\n__version__ = \"1.0\"\n"}
