from tmnn.formats.archives import ModelFile as Checkpoint  # FORWARD
from tmnn.formats.archives import open_checkpoint, pack_checkpoint  # FORWARD
