"""`tmnn memnn`"""
