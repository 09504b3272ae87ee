"""How OpenArmature resumes a run that older code saved."""

from statepin.model.resume import Encoding, LostNode, Resume

RESUME = Resume(encoding=Encoding.PLAIN, lost_node=LostNode.RUNS_AGAIN, migrates_subgraphs=True)
