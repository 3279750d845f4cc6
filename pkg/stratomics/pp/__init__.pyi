from ._adjust import adjust as adjust
from ._aggregate import aggregate_genes as aggregate_genes
from ._discretize import discretize as discretize
from ._probes import match_probes as match_probes
from ._select import select_cis as select_cis
from ._select import select_variable as select_variable
from .conforming import conform as conform
from .preparing import prepare as prepare
