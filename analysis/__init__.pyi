from .errors import AnalysisError as AnalysisError
from .report.outputs import analyze as analyze
from .store.results import load as load
from .tables.comparison import compare as compare
from .tables.inverse import labels_needed as labels_needed
from .tables.scaling import fit_scaling as fit_scaling
from .tables.summary import fit_rates as fit_rates
from .tables.summary import summarize as summarize
