from ._summary import summary as summary
from ._write import write as write
