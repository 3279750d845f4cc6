from ._acc import tcga_acc as tcga_acc
from ._simulate_fusion import simulate_fusion as simulate_fusion
from ._simulate_mixed_factor import simulate_mixed_factor as simulate_mixed_factor
