"""The works that the methods cite."""

SOURCES = {
    "petil": (
        "Olumoyin KD, Aydin AM, Bazargan S, et al. PETIL: predicting expansion of tumor infiltrating lymphocytes for"
        " the adoptive cell immunotherapy in bladder cancers. bioRxiv preprint, version 2, 13 March 2026."
        " doi:10.1101/2025.10.15.682695."
    ),
    "hasnain": (
        "Hasnain Z, Mason J, Gill K, et al. Machine learning models for predicting post-cystectomy recurrence and"
        " survival in bladder cancer patients. PLoS ONE 2019;14:e0210976."
    ),
    "midas": (
        "Lall R, Robinson T. The MIDAS touch: accurate and scalable missing-data imputation with deep learning. Polit"
        " Anal 2022;30:179-96."
    ),
    "bbc": (
        "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for efficient and"
        " accurate cross-validation. Mach Learn 2018;107:1895-922."
    ),
    "riley": (
        "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing a clinical prediction"
        " model. BMJ 2020;368:m441."
    ),
    "white": "White IR, Royston P. Imputing missing covariate values for the Cox model. Stat Med 2009;28:1982-98.",
    "tripod": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement. BMJ 2024;385:e078378.",
}


class Citations:
    """Numbers the sources in their order of mention: ``cite("riley")`` gives '[1]'."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, source: str) -> str:
        number = self.numbers.setdefault(source, len(self.numbers) + 1)
        return f"[{number}]"

    def references(self) -> list[tuple[int, str]]:
        """Those cited so far."""
        return [(number, SOURCES[source]) for source, number in self.numbers.items()]
