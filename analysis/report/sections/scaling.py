"""How the rates change with μ, p and d."""

from analysis.report.content import Section, Sheet, number, plus_minus
from analysis.tables.scaling import scaling_table
from analysis.tables.study import Study

_CAPTION = (
    "Each row takes curves that differ only in μ, p or d, and fits quantity ∝ x^s. So s = 1 says"
    " that the quantity is proportional to x. The quantity is the exponent of an exponential law,"
    " or the constant in front of a power law."
)
_HEADER = "learner and setting", "statistic", "quantity", "x", "measured s", "predicted", "curves"


def section(study: Study) -> Section:
    rows = [
        (
            row["family"],
            f"{row['statistic']} {row['metric']}".replace("_", " "),
            row["quantity"],
            row["against"],
            plus_minus(row["power"], row["ci_low"], row["ci_high"]),
            number(row["theory"]),
            number(row["curves"], ","),
        )
        for row in scaling_table(study.headlines).iter_rows(named=True)
    ]
    table = Sheet("scaling", _CAPTION, _HEADER, rows, printed=False)
    return Section(
        "Scaling",
        "How do the rates change with the noise and the dimension?",
        sheets=[table],
        files={"scaling.csv": scaling_table(study.findings)},
    )
