from tmnn.api.compiling import load_machine, load_net, save_net  # FORWARD
