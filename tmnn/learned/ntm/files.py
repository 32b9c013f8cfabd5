from tmnn.learned.ntm.runs import load_trained, save_run  # FORWARD
