"""Settings models and components.

Names load on first use, so that reading a stack file does not load the providers' SDKs.
"""

import lazy_loader

# Pulumi takes the project's folder off sys.path before an async program runs. A first import after that
# would find the installed core, and not the one beside this package.
import eks_platform_core  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
