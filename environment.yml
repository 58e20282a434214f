# Everything in one environment, the original MIDASpy included. `make test-conda` builds and tests it.
# MIDASpy 1.4 runs only on Python 3.10 with TensorFlow 2.11, NumPy 1 and typeguard 2.
name: petil
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - pip
  - pip:
      - jupyterlab>=4
      - papermill>=2.6
      - pandas>=2.2,<3
      - scikit-learn==1.7.2
      - MIDASpy==1.4.2
      - lifelines==0.30.0
      - seaborn>=0.13
      - nbval>=0.11
      - tensorflow==2.11.1
      - numpy<2
      - typeguard<3
      - -e .[test,cluster]
