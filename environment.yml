# PETIL in a conda environment. `make test-conda` builds and tests it.
# For `imputer: midaspy`, also create the one in environment-midaspy.yml.
name: petil
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - -e .[lab,test,cluster]
