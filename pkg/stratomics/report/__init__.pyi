from ._summary import summary as summary
from ._validation import write_validation as write_validation
from ._write import write as write
