# The original MIDASpy, which runs only on Python 3.10 with TensorFlow 2.11, NumPy 1 and typeguard 2.
# PETIL is not installed here. It starts this environment's Python, whose full path goes in PETIL_MIDASPY.
name: petil-midaspy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - pip
  - pip:
      - MIDASpy==1.4.2
      - tensorflow==2.11.1
      - numpy<2
      - pandas<3
      - scikit-learn==1.7.2
      - typeguard<3
